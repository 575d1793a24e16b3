// Package git is the only code that starts git, and the only parser of a remote's address.
//
// A repository is data, whoever owns it. Under every [Runner], git runs no hook, file system
// monitor or pager, starts no maintenance, and does not refresh the index when it only reads.
// It reaches no remote unless the runner is [Runner.Online] or comes from [ForFetch].
// A command that looks at the content of a work tree also needs [Runner.WithoutFilters].
//
// To read a checkout, use package repo. To write a file so that it survives a crash, use package durable.
package git
