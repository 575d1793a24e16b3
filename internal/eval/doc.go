// Package eval shows what reviews would have caught in a repository's own history.
//
//   - cases.go chooses the changes to replay, each of which is a case;
//   - links.go, label.go and trace.go look among the later commits for its fixes, and for the lines that those point at;
//   - run.go has package review replay each case under each configuration;
//   - catch.go decides which findings are about the known bug;
//   - figures.go counts, and page.go writes the page.
//
// Only the labels and the judge see a case's future, and no reviewer sees anything of theirs.
package eval
