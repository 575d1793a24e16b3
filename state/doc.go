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
// # How a lease works in files
//
//   - Guard. Every change is a read-modify-write under a short flock on a file in guards/, which
//     only its holder removes. No reviewer call runs under a guard. A record's first write needs none: it is
//     linked into place, which fails if another writer came first.
//   - Claim. Under the guard, the lock is read and judged. The new lock is complete and kernel-locked
//     before it appears. A takeover renames it over the stale one, so the path is never empty.
//   - Fence. Each tenure has a random token, which commit and release compare under the guard.
//   - Commit. The order is findings, feature, and the lock's removal. Each write is synced before
//     the next, every prefix is a valid state, and a repeat keeps triage and adds no duplicate.
//   - Renewal touches the open file and not the path, so it cannot refresh a successor's lock. Age is
//     that file's time against the time of one that was just touched, so no host's clock matters.
//   - Waiting. A release wakes waiters through fsnotify, and a poll catches what sends no event.
//
// A feature's lock field and its status "claimed" are copies for outside readers.
//
// With the probe off, a restarted container and a live twin with its hostname look alike. The holder
// is then known to be dead only if its witness file in /tmp is unlocked, or if Linux has reused one
// of its namespace numbers.
//
// The repository's docs/reference/leases.md and state.md give the rules and the formats.
package state
