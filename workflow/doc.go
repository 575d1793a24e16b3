// Package workflow is clawrun as a library: it reviews a checkout or a change, and reports,
// triages and fixes what was found.
//
// A [Workspace] is a checkout with its settings. Each of its methods does what the
// command of the same name does, and opens and closes the state by itself.
package workflow
