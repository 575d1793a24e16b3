// Package compat checks that what a program can depend on only grows.
//
// testdata/api outlines the exported API of state and workflow, which apidiff compares with today's.
// testdata/surface lists the commands, flags, settings and routes. At a new release, add its settings
// and routes by hand, and record the rest from its source and its binary:
//
//	CLAWRUN_TEST_SOURCE=/path/to/source CLAWRUN_TEST_BINARY=/path/to/clawrun go test ./test/compat -update
package compat
