// Package pipeline turns code into findings, for a change and for a whole feature alike. It commits nothing.
//
// [Pipeline.Run] takes one list of candidates through four steps:
//
//   - find (find.go) has every lane read the code, and gathers their reports;
//   - merge has package findings make candidates of those, with the findings from before;
//   - verify (verify.go) gives them a second pass;
//   - rank cuts the least of them, where a feature has too many.
//
// A lane is one pass over the code, by a model, a linter or the built-in checks. A [Task] is what one
// call of Run works on. [Pipeline.FeatureTask] makes that of a whole feature, and [Change] that of a round.
package pipeline
