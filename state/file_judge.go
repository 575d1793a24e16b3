package state

import (
	"fmt"
	"time"
)

// clockSlack is how far two readings of time may differ before the difference means anything.
const clockSlack = 2 * time.Second

// observation is all that is known of a lock at one moment.
type observation struct {
	// lock is nil if the file names no holder, and flaw then says why.
	lock *lockFile
	flaw error
	// irregular is true for anything but a regular file.
	irregular bool
	// tracked is true if a file of this name came with the checkout.
	tracked bool
	inode   inode
	// modified and now are by the file system's clock.
	modified, now time.Time
	// locked is the kernel's answer, if rule L2 applies.
	locked bool
	// process is the holder's pid, if rule L3 applies.
	process process
	// witnessFree is true if the holder's witness file is here and no one has it locked.
	witnessFree bool
}

// judge decides whether a lock is stale, by the first of the rules L1 to L4 that applies.
// It is pure. A wrong verdict costs time or a repeated call, but never a second writer:
// that is the fence's job.
func judge(seen observation, self identity, p policy) LockStatus {
	fileAge := max(0, seen.now.Sub(seen.modified))
	status := LockStatus{Age: fileAge}
	decide := func(rule Rule, stale bool, reason string) LockStatus {
		status.Rule, status.Stale, status.Reason = rule, stale, reason
		return status
	}
	byAge := func(rule Rule, limit time.Duration, reason string) LockStatus {
		if status.Age > limit {
			return decide(rule, true, fmt.Sprintf("%s, and is older than %s", reason, limit))
		}
		status.StaleIn = max(limit-status.Age, time.Millisecond)
		return decide(rule, false, fmt.Sprintf("%s, and is not yet %s old", reason, limit))
	}

	lock := seen.lock
	switch {
	case seen.irregular:
		return decide(RuleUnreadable, true, fmt.Sprintf("the lock is unreadable (%v)", seen.flaw))
	// Our own lock may stand under a tracked name. Only it can know its inode.
	case seen.tracked && (lock == nil || lock.plain() || lock.Inode != seen.inode.number):
		return decide(RuleUnreadable, true, "the lock came with the checkout")
	case lock == nil:
		return byAge(RuleUnreadable, p.grace, fmt.Sprintf("the lock is unreadable (%v)", seen.flaw))
	}

	status.Holder = lock.Holder
	lockedAt, dated := lock.LockedAt.Time()
	if lock.plain() && dated && !lockedAt.After(seen.now) {
		status.Age = seen.now.Sub(lockedAt)
	}
	switch {
	case kernelDecides(seen, self, p) && seen.locked:
		return decide(RuleKernel, false, "the holder still has its kernel lock")
	case kernelDecides(seen, self, p):
		return decide(RuleKernel, true, "the holder's kernel lock is gone")
	case sameHost(lock, self):
		dead, reason := judgeProcess(lock, seen.process, fileAge)
		return decide(RuleProcess, dead, fmt.Sprintf("process %d %s", lock.PID, reason))
	case sameName(lock, self) && (seen.witnessFree || namespaceReused(lock, self)):
		return decide(RuleProcess, true, fmt.Sprintf("process %d ended when this container restarted", lock.PID))
	case !dated:
		return decide(RuleAge, false, "the lock is from another host, and its lockedAt is not a time")
	case lock.plain():
		return byAge(RuleAge, p.threshold(0), "the lock is from another host")
	default:
		return byAge(RuleAge, p.threshold(lock.renewal()), "the last renewal is from another host")
	}
}

// kernelDecides reports whether the holder locked this very file on this very kernel.
func kernelDecides(seen observation, self identity, p policy) bool {
	lock := seen.lock
	return p.probe && !lock.plain() && self.bootID != "" && lock.BootID == self.bootID &&
		lock.Device == seen.inode.device && lock.Inode == seen.inode.number
}

// sameName reports whether the holder had our hostname and, if it says, our kernel.
func sameName(lock *lockFile, self identity) bool {
	return lock.Hostname != "" && lock.Hostname == self.hostname && (lock.BootID == "" || lock.BootID == self.bootID)
}

// sameHost reports whether the holder's pid means the same here. An equal namespace
// number may belong to a new namespace, but then the old one is gone with all its
// processes, and the start time shows it.
func sameHost(lock *lockFile, self identity) bool {
	recorded := lock.Namespaces[pidNamespace]
	return sameName(lock, self) && (recorded == 0 || recorded == self.namespaces[pidNamespace])
}

// namespaceReused proves a holder in another pid namespace dead. Namespaces of all types
// draw their numbers from one pool, and a process keeps its own in use. So if one of its
// numbers now stands for a namespace of another type, the holder is no more.
func namespaceReused(lock *lockFile, self identity) bool {
	for theirType, theirs := range lock.Namespaces {
		for ourType, ours := range self.namespaces {
			if lock.BootID != "" && theirs == ours && theirType != ourType {
				return true
			}
		}
	}
	return false
}

func judgeProcess(lock *lockFile, found process, fileAge time.Duration) (dead bool, reason string) {
	const reused = "is gone, and its pid was reused"
	// We write no plain locks, so for our own pid there is no doubt to give the benefit of.
	slack := clockSlack
	if found.self {
		slack = 0
	}
	switch {
	case found.state == processGone:
		return true, "is gone"
	case found.state == processDefunct:
		return true, "is defunct"
	case found.state == processUnknown:
		return false, "cannot be examined"
	case lock.ProcessStart != 0 && found.start != 0 && lock.ProcessStart != found.start:
		return true, reused
	case lock.plain() && found.start != 0 && found.age+slack < fileAge:
		return true, reused
	default:
		return false, "is running"
	}
}
