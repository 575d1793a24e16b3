package state

// Holder says who has a lock. These are the four fields that clawpatch writes.
type Holder struct {
	RunID    string    `json:"lockedByRunId"`
	LockedAt Timestamp `json:"lockedAt"`
	Hostname string    `json:"hostname"`
	PID      int       `json:"pid"`
}
