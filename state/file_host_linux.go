package state

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// clockTick is the unit of times in /proc, on every architecture that Go supports.
const clockTick = 10 * time.Millisecond

func identify() identity {
	self := identity{pid: os.Getpid(), namespaces: namespaces{}}
	self.hostname, _ = os.Hostname()
	if id, err := os.ReadFile("/proc/sys/kernel/random/boot_id"); err == nil {
		self.bootID = string(bytes.TrimSpace(id))
	}
	self.start = readProcess("self").start
	for _, of := range []namespaceType{pidNamespace, "mnt", "uts", "ipc", "net", "cgroup"} {
		if info, err := os.Stat("/proc/self/ns/" + string(of)); err == nil {
			self.namespaces[of] = inodeOf(info).number
		}
	}
	return self
}

func findProcess(pid int) process {
	if errors.Is(unix.Kill(pid, 0), unix.ESRCH) {
		return process{state: processGone}
	}
	if pid == os.Getpid() {
		return readSelf()
	}
	// A /proc that belongs to another pid namespace describes other processes.
	if own, err := os.Readlink("/proc/self"); err != nil || own != strconv.Itoa(os.Getpid()) {
		return process{}
	}
	// Threads take their ids from the same range, and in a new container ours are low.
	if _, err := os.Stat("/proc/self/task/" + strconv.Itoa(pid)); err == nil {
		return readSelf()
	}
	return readProcess(strconv.Itoa(pid))
}

func readSelf() process {
	found := readProcess("self")
	found.self = true
	return found
}

func readProcess(name string) process {
	// These count from the field after the command, which may itself hold spaces and brackets.
	const stateField, threadsField, startField = 0, 17, 19
	stat, err := os.ReadFile("/proc/" + name + "/stat")
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if err != nil || len(fields) <= startField {
		return process{}
	}
	// A process whose first thread has ended shows as defunct while its others run.
	if strings.ContainsAny(fields[stateField], "ZX") && (fields[threadsField] == "1" || fields[threadsField] == "0") {
		return process{state: processDefunct}
	}
	start, err := strconv.ParseUint(fields[startField], 10, 63)
	var uptime unix.Timespec
	if err != nil || unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime) != nil {
		return process{state: processAlive}
	}
	return process{state: processAlive, start: start, age: time.Duration(uptime.Nano()) - time.Duration(start)*clockTick}
}

// touchDescriptor passes no time, so that a file server stamps the file by its own clock.
func touchDescriptor(fd int) error {
	if _, _, errno := unix.Syscall6(unix.SYS_UTIMENSAT, uintptr(fd), 0, 0, 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

func networkFileSystem(dir string) string {
	var stat unix.Statfs_t
	if unix.Statfs(dir, &stat) != nil {
		return ""
	}
	switch uint32(stat.Type) {
	case unix.NFS_SUPER_MAGIC:
		return "nfs"
	case unix.SMB_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC:
		return "smb"
	case unix.CEPH_SUPER_MAGIC:
		return "ceph"
	case unix.V9FS_MAGIC:
		return "9p"
	case unix.FUSE_SUPER_MAGIC:
		return "fuse"
	default:
		return ""
	}
}
