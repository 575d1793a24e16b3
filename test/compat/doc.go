// Package compat pins what release 86e6f68 does, through the real binary.
//
// # Questions and answers
//
// An answer is stored under a digest of its whole question, so one changed byte in a prompt or
// a schema makes every user pay again. Each archive in testdata/questions holds what the release
// asked in one scenario, what it stored, and the findings and features that it ended with.
// A stored answer may gain keys. Nothing else may change.
//
// Do not rewrite an archive to make a test pass. To record a new scenario, use a build of the
// release that introduced it:
//
//	CLAWRUN_TEST_BINARY=/path/to/clawrun go test ./test/compat -run 'TestQuestions/^NAME' -update
//
// # What only grows
//
// testdata/api outlines the exported API of state and workflow, which apidiff compares with today's.
// testdata/surface lists the commands, flags, settings and routes. At a new release, add its settings
// and routes by hand, and record the rest from its source and its binary:
//
//	CLAWRUN_TEST_SOURCE=/path/to/source CLAWRUN_TEST_BINARY=/path/to/clawrun go test ./test/compat -run OnlyGrow -update
package compat
