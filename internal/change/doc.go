// Package change turns a diff into the questions that a reviewer is asked.
//
// [Split] puts every changed line in exactly one [Group] or one [Gap]. A group shows its
// hunks in their declarations and then, by rank within a budget, the code that uses them and
// the code that they use. See docs/reference/prompts.md.
//
// [Group.Question] is the text that an answer's key is made of. It holds no commit id and
// nothing of the other groups, except for text of theirs that it quotes without line numbers.
// [Group.Prompt] adds the hints and the list of the other changed files, after [Group.Shared].
//
// Changed lines are counted as git counts them: those added plus those removed.
package change
