package config

import (
	"cmp"
	"slices"
)

// ApplyRepoFile puts a repository's own config on top of the operator's, which is in effect. What a
// file in the checkout may not set is ignored, each with a warning.
func (s *Settings) ApplyRepoFile(own File, origin string) ([]string, error) {
	var warnings []string
	for _, ignored := range own.restrict(s.Provider.Name) {
		warnings = append(warnings, origin+": "+ignored)
	}
	_, err := s.ApplyFile(s.File.under(own), s.fileOrigin+" and "+origin, Operator)
	return warnings, err
}

// under returns f with what top sets. A value at its default counts as not set, since init writes them all.
// The state stays where f has it, and the reviewer that f chose stays, since the operator pays for it.
func (f File) under(top File) File {
	usual := DefaultFile()
	if !slices.Equal(top.Include, usual.Include) {
		f.Include = top.Include
	}
	if slices.Equal(f.Exclude, usual.Exclude) {
		f.Exclude = top.Exclude
	} else if !slices.Equal(top.Exclude, usual.Exclude) {
		// The operator's come last, so that no "!" takes one back.
		f.Exclude = slices.Concat(top.Exclude, f.Exclude)
	}
	if f.Provider.Name == "" && f.Provider.Model == "" {
		f.Provider.Name = top.Provider.Name
	}
	if top.Provider.Name == "" || top.Provider.Name == f.Provider.Name {
		f.Provider.Model, f.Provider.Effort = cmp.Or(f.Provider.Model, top.Provider.Model), cmp.Or(f.Provider.Effort, top.Provider.Effort)
	}
	f.Rules = slices.Concat(f.Rules, top.Rules)
	override(&f.IgnoreRuleFiles, top.IgnoreRuleFiles, false)
	override(&f.Commands.Typecheck, top.Commands.Typecheck, "")
	override(&f.Commands.Lint, top.Commands.Lint, "")
	override(&f.Commands.Format, top.Commands.Format, "")
	override(&f.Commands.Test, top.Commands.Test, "")
	override(&f.Review.MaxContextFiles, top.Review.MaxContextFiles, usual.Review.MaxContextFiles)
	override(&f.Review.MaxOwnedFiles, top.Review.MaxOwnedFiles, usual.Review.MaxOwnedFiles)
	override(&f.Review.MaxFindingsPerFeature, top.Review.MaxFindingsPerFeature, usual.Review.MaxFindingsPerFeature)
	override(&f.Review.MinConfidenceToFix, top.Review.MinConfidenceToFix, usual.Review.MinConfidenceToFix)
	override(&f.Git.RequireCleanWorktreeForFix, top.Git.RequireCleanWorktreeForFix, usual.Git.RequireCleanWorktreeForFix)
	override(&f.RegistryVerifier, top.RegistryVerifier, usual.RegistryVerifier)
	return f
}

func override[T comparable](setting *T, given, usual T) {
	if given != usual {
		*setting = given
	}
}
