// Package upgrade opens state that released versions wrote. Each folder in testdata is one
// format, and is never changed. A version that changes a format adds its own:
//
//	go test ./test/upgrade -run TestWriteFixture -write NAME
//
// Delete its database.sql if no migration was added. The state of a pull request that is still open has its own folders:
//
//	go test ./test/upgrade -run TestAnOpenChange -write-change change-NAME
//
// The folder pulls holds the comments that a release left on a pull request:
//
//	go test ./test/upgrade -run TestAPullRequestThat -write-pull NAME
package upgrade
