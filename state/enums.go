package state

import (
	"fmt"
	"slices"
)

// The sets in this file are closed: clawpatch refuses a record with any other value.

// FeatureKind says what sort of code a feature is.
type FeatureKind string

// The feature kinds.
const (
	KindCLICommand FeatureKind = "cli-command"
	KindRoute      FeatureKind = "route"
	KindUIFlow     FeatureKind = "ui-flow"
	KindService    FeatureKind = "service"
	KindJob        FeatureKind = "job"
	KindAgentTool  FeatureKind = "agent-tool"
	KindLibrary    FeatureKind = "library"
	KindConfig     FeatureKind = "config"
	KindRelease    FeatureKind = "release"
	KindTestSuite  FeatureKind = "test-suite"
	KindInfra      FeatureKind = "infra"
	KindUnknown    FeatureKind = "unknown"
)

// Values lists every feature kind.
func (FeatureKind) Values() []FeatureKind {
	return []FeatureKind{
		KindCLICommand, KindRoute, KindUIFlow, KindService, KindJob, KindAgentTool,
		KindLibrary, KindConfig, KindRelease, KindTestSuite, KindInfra, KindUnknown,
	}
}

// FeatureStatus says how far a feature's review has come.
type FeatureStatus string

// The feature statuses.
const (
	FeaturePending     FeatureStatus = "pending"
	FeatureClaimed     FeatureStatus = "claimed"
	FeatureReviewed    FeatureStatus = "reviewed"
	FeatureNeedsFix    FeatureStatus = "needs-fix"
	FeatureFixing      FeatureStatus = "fixing"
	FeatureFixed       FeatureStatus = "fixed"
	FeatureRevalidated FeatureStatus = "revalidated"
	FeatureSkipped     FeatureStatus = "skipped"
	FeatureError       FeatureStatus = "error"
)

// Values lists every feature status.
func (FeatureStatus) Values() []FeatureStatus {
	return []FeatureStatus{
		FeaturePending, FeatureClaimed, FeatureReviewed, FeatureNeedsFix, FeatureFixing,
		FeatureFixed, FeatureRevalidated, FeatureSkipped, FeatureError,
	}
}

// TrustBoundary names something outside a feature that its code touches.
type TrustBoundary string

// The trust boundaries.
const (
	BoundaryUserInput     TrustBoundary = "user-input"
	BoundaryNetwork       TrustBoundary = "network"
	BoundaryFilesystem    TrustBoundary = "filesystem"
	BoundarySecrets       TrustBoundary = "secrets"
	BoundaryProcessExec   TrustBoundary = "process-exec"
	BoundaryDatabase      TrustBoundary = "database"
	BoundaryAuth          TrustBoundary = "auth"
	BoundaryPermissions   TrustBoundary = "permissions"
	BoundaryConcurrency   TrustBoundary = "concurrency"
	BoundaryExternalAPI   TrustBoundary = "external-api"
	BoundarySerialization TrustBoundary = "serialization"
)

// Values lists every trust boundary.
func (TrustBoundary) Values() []TrustBoundary {
	return []TrustBoundary{
		BoundaryUserInput, BoundaryNetwork, BoundaryFilesystem, BoundarySecrets, BoundaryProcessExec,
		BoundaryDatabase, BoundaryAuth, BoundaryPermissions, BoundaryConcurrency, BoundaryExternalAPI,
		BoundarySerialization,
	}
}

// Category says what sort of problem a finding is.
type Category string

// The finding categories.
const (
	CategoryBug             Category = "bug"
	CategorySecurity        Category = "security"
	CategoryPerformance     Category = "performance"
	CategoryConcurrency     Category = "concurrency"
	CategoryAPIContract     Category = "api-contract"
	CategoryDataLoss        Category = "data-loss"
	CategoryTestGap         Category = "test-gap"
	CategoryDocsGap         Category = "docs-gap"
	CategoryBuildRelease    Category = "build-release"
	CategoryMaintainability Category = "maintainability"
)

// Values lists every category.
func (Category) Values() []Category {
	return []Category{
		CategoryBug, CategorySecurity, CategoryPerformance, CategoryConcurrency, CategoryAPIContract,
		CategoryDataLoss, CategoryTestGap, CategoryDocsGap, CategoryBuildRelease, CategoryMaintainability,
	}
}

// Severity says how much harm a finding can do.
type Severity string

// The severities.
const (
	SeverityCritical Severity = "critical"
	SeverityHigh     Severity = "high"
	SeverityMedium   Severity = "medium"
	SeverityLow      Severity = "low"
)

// FailOnNone is no finding's severity. As a threshold it lies above them all, so that a review only advises.
const FailOnNone Severity = "none"

// Values lists the severities, worst first.
func (Severity) Values() []Severity {
	return []Severity{SeverityCritical, SeverityHigh, SeverityMedium, SeverityLow}
}

// Rank is 0 for critical and grows as the severity falls.
func (s Severity) Rank() int { return slices.Index(s.Values(), s) }

// Confidence says how sure a reviewer or the mapper is.
type Confidence string

// The confidence levels.
const (
	ConfidenceHigh   Confidence = "high"
	ConfidenceMedium Confidence = "medium"
	ConfidenceLow    Confidence = "low"
)

// Values lists the levels, surest first.
func (Confidence) Values() []Confidence {
	return []Confidence{ConfidenceHigh, ConfidenceMedium, ConfidenceLow}
}

// Rank is 0 for high and grows as the confidence falls.
func (c Confidence) Rank() int { return slices.Index(c.Values(), c) }

// Triage is the bucket that a finding's category and confidence put it in.
type Triage string

// The triage buckets.
const (
	TriageConfirmedBug     Triage = "confirmed-bug"
	TriageContractMismatch Triage = "contract-mismatch"
	TriageRisk             Triage = "risk"
	TriageTestGap          Triage = "test-gap"
	TriageDocsGap          Triage = "docs-gap"
)

// Values lists every bucket.
func (Triage) Values() []Triage {
	return []Triage{TriageConfirmedBug, TriageContractMismatch, TriageRisk, TriageTestGap, TriageDocsGap}
}

// FindingStatus is the current judgement on a finding.
type FindingStatus string

// The finding statuses.
const (
	FindingOpen          FindingStatus = "open"
	FindingFalsePositive FindingStatus = "false-positive"
	FindingFixed         FindingStatus = "fixed"
	FindingWontFix       FindingStatus = "wont-fix"
	FindingUncertain     FindingStatus = "uncertain"
)

// Values lists every finding status.
func (FindingStatus) Values() []FindingStatus {
	return []FindingStatus{FindingOpen, FindingFalsePositive, FindingFixed, FindingWontFix, FindingUncertain}
}

// Unresolved reports whether a finding with this status still needs attention.
func (s FindingStatus) Unresolved() bool { return s == FindingOpen || s == FindingUncertain }

// RunStatus says whether and how a run ended.
type RunStatus string

// The run statuses.
const (
	RunRunning   RunStatus = "running"
	RunCompleted RunStatus = "completed"
	RunFailed    RunStatus = "failed"
	RunCancelled RunStatus = "cancelled"
)

// Values lists every run status.
func (RunStatus) Values() []RunStatus {
	return []RunStatus{RunRunning, RunCompleted, RunFailed, RunCancelled}
}

// PatchStatus says how far a patch attempt has come.
type PatchStatus string

// The patch statuses.
const (
	PatchPlanned   PatchStatus = "planned"
	PatchApplying  PatchStatus = "applying"
	PatchApplied   PatchStatus = "applied"
	PatchValidated PatchStatus = "validated"
	PatchFailed    PatchStatus = "failed"
	PatchAbandoned PatchStatus = "abandoned"
)

// Values lists every patch status.
func (PatchStatus) Values() []PatchStatus {
	return []PatchStatus{PatchPlanned, PatchApplying, PatchApplied, PatchValidated, PatchFailed, PatchAbandoned}
}

type enum[T any] interface {
	~string
	Values() []T
}

func checkEnum[T enum[T]](field string, value T) error {
	if slices.Contains(value.Values(), value) {
		return nil
	}
	return fmt.Errorf("%s is %.40q, not one of %v", field, string(value), value.Values())
}
