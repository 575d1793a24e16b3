// Package prompts shows what reviewers are asked, through the real binary.
//
// Each archive in testdata holds the prompts and schemas of one scenario, and the findings and features that it
// ends with. A commit that changes a prompt updates them, so that its diff shows the change as a model sees it:
//
//	go test ./test/prompts -update
//
// An answer is stored under a digest of its question, so a changed prompt is asked again when it is next due.
package prompts
