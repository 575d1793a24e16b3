// Package gc reclaims scratch trees, temporary files, and runs, answers, rescues and
// findings of unmerged changes that are past their retention.
//
// It removes a tree only if the tree has an ownership record, its lease can be taken,
// and all that exists only there is in a bundle that was restored once. The order is
// bundle, ledger entry, rename, delete, record, and each prefix of it is a valid state.
//
// It keeps a tree that holds another repository or LFS objects, that cannot be checked, that
// changes meanwhile, or that has over 128 MiB of files to rescue or a bundle of over 256 MiB.
// It runs only git's plumbing there, never fetches, and adds nothing to the user's repository.
//
// A rescue has these refs under refs/rescued/ID/:
//
//	files                        edited, untracked and ignored files and deletions, as a commit on the head
//	staged                       content that is only in the index
//	heads/NAME, tags/NAME, ...   what no ref of the source repository reaches
//	stash, stash-N, autostash-N  each stash, and that of an unfinished merge or rebase
//	detached, reflog-COMMIT      a detached head, and commits that a checkout or reset left behind
//
// A submodule gets a rescue of its own. Files that are the same in the copied checkout or lie under
// a CACHEDIR.TAG make none, and nor do deletions alone. Empty folders, sockets, pipes, git settings
// and permissions other than the executable bit are not saved. The patch beside a bundle is not verified.
package gc
