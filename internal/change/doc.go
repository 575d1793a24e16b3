// Package change turns a diff into the code that a reviewer is asked about.
//
// [Read] puts every changed line in a [Unit] or a [Gap]. A unit is the changed lines of one block, which
// is a declaration or a paragraph. It is known by its content and not by line numbers, so a review
// can tell which units it has read before.
//
// [Change.Divide] puts the units that are to be asked about into groups. A [Group] shows their hunks in their
// declarations and then, by rank within a budget, the code that uses them and the code that they use.
// It holds no commit id and nothing of the other groups, except for text that it quotes without line numbers.
//
// Changed lines are counted as git counts them: those added plus those removed.
package change
