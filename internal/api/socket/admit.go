package socket

import (
	"encoding/binary"
	"fmt"
	"os/user"
	"strconv"

	"golang.org/x/sys/unix"
)

// aclEntry is one line of a POSIX access control list, as Linux stores it.
type aclEntry struct {
	Tag, Rights uint16
	ID          uint32
}

const (
	aclAttribute = "system.posix_acl_access"
	aclVersion   = uint32(2)
	readAndWrite = 6

	aclOwner, aclUser, aclGroup, aclMask, aclOthers = 0x01, 0x02, 0x04, 0x10, 0x20
)

// Admit lets one account use the socket besides the group, in place of any that was admitted before.
// A process keeps the groups that it started with, so the group alone would count only after a new login.
func Admit(path, account string) error {
	group := aclEntry{Tag: aclGroup}
	if _, err := groupID(); err == nil {
		group.Rights = readAndWrite
	}
	owner, others := aclEntry{Tag: aclOwner, Rights: readAndWrite}, aclEntry{Tag: aclOthers}
	list := []aclEntry{owner, group, others}
	if found, err := user.Lookup(account); err == nil {
		uid, _ := strconv.ParseUint(found.Uid, 10, 32) // it is a number on Linux
		list = []aclEntry{owner, {aclUser, readAndWrite, uint32(uid)}, group, {Tag: aclMask, Rights: readAndWrite}, others}
	}
	value, _ := binary.Append(binary.LittleEndian.AppendUint32(nil, aclVersion), binary.LittleEndian, list) // the entries have a fixed size
	if err := unix.Setxattr(path, aclAttribute, value, 0); err != nil && account != "" {
		return fmt.Errorf("%s can use %s only after a new login, since no access control list can be set: %w", account, path, err)
	}
	return nil
}
