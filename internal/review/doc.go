// Package review carries out one review run. Its steps run in this order:
//
//   - select (selection.go) says which features are in scope, and which of them to review;
//   - the pipeline reads their code and returns candidates;
//   - commit (commit.go) stores those under a lease;
//   - finish (finish.go) counts the coverage, reaches the verdict and stores the report.
//
// A job is one feature of the run, and the scheduler takes jobs side by side, each under its feature's lease.
// In a run of the whole tree, a job is the pipeline and the commit (feature.go). A change goes through the
// pipeline as one, with no feature's lease held, so that two changes never wait for each other's model.
// Its findings are then stored with its record, and a job only commits its feature (change.go).
package review
