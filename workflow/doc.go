// Package workflow holds the steps of a review run: map a checkout, plan, review each
// feature under a lease, reach a verdict and report.
//
// A [Workspace] is a checkout with its settings. Each of its methods does what the
// command of the same name does, and opens and closes the state by itself.
//
// Data flows one way: settings, checkout, map, plan, claim, prompt, reviewer, check,
// commit, verdict, report. A run works from its own plan alone, so that another
// checkout on the same state cannot change what it reads.
package workflow
