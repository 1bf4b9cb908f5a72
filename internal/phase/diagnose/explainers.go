package diagnose

// explainer returns the fault that it knows, if the node shows evidence of it, and otherwise nil.
type explainer func(s *scene, at visit) *candidate

// explainersOf lists the faults that a node can have: the specific before the general, and the quick before the slow.
// A running server is asked before its limits are judged from outside, since it knows what they mean for it.
func explainersOf(kind nodeKind) []explainer {
	switch kind {
	case addressNode:
		return []explainer{
			listedProgramAtFault, badCertificate, unresolvedName, clientShutOut, firewalled, socketDenied,
			missingRoute, boundElsewhere, remoteFailure, nothingListens,
		}
	case unitNode:
		return []explainer{
			inTransition, notInstalled, stoppedOnPurpose, outOfMemory, cannotExecute, frozen,
			portTaken, deadProgramAtFault, answersByRule, programAtFault, descriptorsExhausted, tasksExhausted, atMemoryLimit,
			staleAddress, documentAtFault, missingLibrary, missingSetting, permissionDenied, missingFile, badConfig,
			died, stuckStarting, notListening, socketRemoved, stuckOnIO,
			deadConnections, serverStalls, hung, refusingWork, sluggish, loggingErrors, wrongPage,
		}
	case childNode:
		return []explainer{
			childStarting, childStopped, childPilesUp, frozen, childRepaired,
			portTaken, deadProgramAtFault, answersByRule, programAtFault, descriptorsExhausted,
			staleAddress, documentAtFault, missingLibrary, missingSetting, permissionDenied, missingFile, badConfig,
			childDied, childNotListening, socketRemoved, stuckOnIO,
			deadConnections, serverStalls, hung, refusingWork, sluggish, loggingErrors, wrongPage,
		}
	case processNode:
		return []explainer{frozen, programAtFault, descriptorsExhausted, stuckOnIO, deadConnections, serverStalls, hung, sluggish, loggingErrors, wrongPage}
	case containerNode:
		return []explainer{
			containerListensElsewhere, containerStarting, containerStopped, deadProgramAtFault, containerDied, frozen,
			answersByRule, programAtFault, staleAddress, socketDenied, documentAtFault, deadConnections, serverStalls, hung,
			containerUnhealthy, loggingErrors, wrongPage,
		}
	case certificateNode:
		return []explainer{expiringCertificate}
	case checkNode:
		return []explainer{checkFails}
	case jobNode:
		return []explainer{jobAtFault}
	case clientNode:
		return []explainer{flood}
	case mountNode:
		return []explainer{stuckMount, readOnlyMount, inodesExhausted, diskFull}
	case memoryNode:
		return []explainer{memoryGrew, memoryOutsideProcesses, memoryNewcomer, memoryFreedByKill, memoryHeld}
	case cpuNode:
		return []explainer{cpuStolen, runaway}
	case ioNode:
		return []explainer{pileUp}
	case tableNode:
		return []explainer{tableFull}
	case inotifyNode:
		return []explainer{inotifyExhausted}
	case portsNode:
		return []explainer{localPortsExhausted}
	}
	return []explainer{workloadAtFault}
}
