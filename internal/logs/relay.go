package logs

const (
	relayBatch   = 256
	relayBatches = 4
)

// relay passes what produce emits to add, in order and in the caller's goroutine. Producing runs beside it,
// so parsing and counting a large log each get a core.
func relay(produce func(emit func(Entry)), add func(Entry)) {
	batches := make(chan []Entry, relayBatches)
	var panicked any
	go func() {
		// The caller may have a way to survive a panic, and this goroutine has none.
		defer func() {
			panicked = recover()
			close(batches)
		}()
		batch := make([]Entry, 0, relayBatch)
		produce(func(entry Entry) {
			if batch = append(batch, entry); len(batch) == relayBatch {
				batches <- batch
				batch = make([]Entry, 0, relayBatch)
			}
		})
		batches <- batch
	}()
	for batch := range batches {
		for _, entry := range batch {
			add(entry)
		}
	}
	if panicked != nil {
		panic(panicked)
	}
}
