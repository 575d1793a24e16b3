// Package state keeps the records of a code review, and the leases that let many
// processes work on them at once. Its files are the ones that clawpatch reads and writes.
//
// A [Store] has a [Table] for each kind of record and a [Shelf] for anything else.
// To review a feature, take its [Lease] with [Store.ClaimFeature], work under
// [Lease.Context], and store the result with [Lease.Commit].
//
// # What a lease does not promise
//
// It does not promise that only one process is working. Whether a holder on another host
// is alive is a guess, and a holder that was paused may wake to find itself replaced.
// On a network file system, and beside a running clawpatch, what follows is best effort.
//
// # What it does promise
//
//   - Only the current holder commits. A replaced holder gets [ErrLeaseLost] and changes
//     nothing, whether or not the guess was right.
//   - A dead holder blocks no one for long: not at all on the same kernel, and otherwise
//     until its lock is older than [Options.StaleAfter]. See [Rule].
//   - A write that returned survives a kill and a power cut, and no write undoes another.
//     An interrupted commit leaves valid records, and can be repeated.
//   - An unreadable record is named and kept, and does not stop work on the others.
//
// The repository's docs/leases.md and docs/state.md give the rules and the formats.
package state
