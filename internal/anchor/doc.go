// Package anchor gives findings an identity that rests on the code they cite.
//
// When the evidence is ambiguous it errs towards a new finding: a duplicate costs
// a second triage, while a wrong match lets one triage hide another problem.
//
// An anchor holds only digests: of the first evidence's lines with white space folded, of the
// declarations around them, and of up to four neighbours a side. Other evidence in that file moves
// by as many lines. A new id is a digest of the path, the code and the category, and never changes.
//
// A finding holds where its code is. Among copies in its file, that is the one with the same
// declarations and neighbours or position. In another file, the code must have come with its
// declaration and most of its neighbours, and no second place may fit as well. A finding without an
// anchor, as clawpatch writes them, holds while its file exists, and gets one when it is reported again.
//
// Wording only chooses among findings on the same code:
//
//   - Similar words on overlapping lines are one finding.
//   - So is nearly the same title up to two lines away, unless the stored finding is triaged and
//     the other code is newer.
//   - Other words in the same category on about the same lines are the stored finding, unless that
//     is reported too, or was triaged and is two or more severities lower.
//     In the review of a change, only the first of these counts.
//   - Findings that one answer lists apart stay apart, as do those on identical code in two places.
package anchor
