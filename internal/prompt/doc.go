// Package prompt writes what reviewers are asked, and places the evidence of their answers.
//
// A prompt is a pure function of its input and holds no commit id, time or absolute
// path, because its digest is the key of the stored answer. Every line that comes
// from the repository starts with a prefix of ours, so none can pass for a header.
// The prompts' wording is in the golden files of test/prompts.
package prompt
