// Package findings holds the only rules for which reports are one finding, how a finding stands,
// and what the verdict is. It takes values: it runs no program and touches no store.
//
// A finding is a list of facts. Its sightings say on what content it was reported, and its history
// what was decided. Each has grounds, which describe content and not line numbers. A [Version] is one
// state of the files, and [Known.Current] holds the facts against it.
//
//   - A mark is a digest of a few lines with their file's path. Grounds are made of marks, so
//     that they are found again after a rebase or a squash.
//   - A [Report] is what one answer or one tool found, and a [Candidate] is one problem on its way to being kept.
//   - A [Record] is all that is known of one change: what was read, what was found, and what ended it.
//   - A [Round] is one review of a change. It adds its answers to the record's findings.
//   - A finding is inherited if the change's base has it, open or dismissed.
//
// docs/reference/verdict.md gives the rules in words.
package findings
