package answer

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// maxFindings is the most findings that one reply may hold.
const maxFindings = 1000

// Verification is a second reviewer's judgement on one finding.
type Verification struct {
	Reason  string                    `json:"reason"`
	Outcome state.VerificationOutcome `json:"outcome"`
	// Severity is the second reviewer's own grade.
	Severity state.Severity `json:"severity"`
}

// reviewReply is what a reviewer is asked to write about a whole feature. Its keys are clawpatch's.
type reviewReply struct {
	Findings  []Finding `json:"findings"`
	Inspected Inspected `json:"inspected"`
}

// changeReply is what a reviewer is asked to write about a change.
type changeReply struct {
	Findings []Finding   `json:"findings"`
	Earlier  []Statement `json:"earlier"`
	Summary  string      `json:"summary"`
}

// ChangeSchema returns the schema of the answer to a prompt about a change, and ReviewSchema that about a whole feature.
var (
	ChangeSchema = schemaWithout[changeReply]("whyTestsDoNotAlreadyCoverThis", "suggestedRegressionTest", "minimumFixScope")
	ReviewSchema = schemaWithout[reviewReply]("preexisting", "replacement", "sameAs")
)

// schemaWithout leaves some keys out of a reply's findings.
func schemaWithout[T reviewReply | changeReply](keys ...string) func() json.RawMessage {
	return sync.OnceValue(func() json.RawMessage {
		schema := shapeOf[T]().schema.CloneSchemas()
		finding := schema.Properties["findings"].Items
		maps.DeleteFunc(finding.Properties, func(key string, _ *jsonschema.Schema) bool { return slices.Contains(keys, key) })
		finding.PropertyOrder = slices.DeleteFunc(slices.Clone(finding.PropertyOrder), func(key string) bool { return slices.Contains(keys, key) })
		finding.Required = finding.PropertyOrder
		encoded, _ := json.Marshal(schema) // The schema that it was cut from encodes.
		return encoded
	})
}

// ParseVerification is [Parse] for a second pass. One that gives no severity lowers none.
func ParseVerification(reply []byte) (Verification, error) {
	return parse[Verification](reply, map[string]any{"severity": string(state.SeverityCritical)})
}

// Parse reads the one answer of type T in a reply, which may sit in a fence, in prose
// or after a reasoning block. Two answers that differ are an error.
func Parse[T any](reply []byte) (T, error) { return parse[T](reply, nil) }

func parse[T any](reply []byte, defaults map[string]any) (T, error) {
	var none T
	found, err := extract(reply, shapeOf[T]().schema)
	if err != nil {
		return none, err
	}
	var answers []T
	for _, object := range found.answers {
		var parsed T
		if parsed, err = decode[T](object, defaults); err == nil {
			answers = append(answers, parsed)
		}
	}
	// An earlier object that does not fit is a sketch. The last one was meant.
	if err != nil {
		return none, fmt.Errorf("the reply does not fit the schema: %w", err)
	}
	for _, other := range answers[1:] {
		if !reflect.DeepEqual(other, answers[0]) {
			return none, errors.New("the reply holds answers that differ")
		}
	}
	return answers[0], nil
}

// ParseReview reads the answer to a review prompt. A finding that cannot be read goes
// to Rejected and leaves its siblings alone. A reply that is empty, cut off or without
// a list of findings is an error, and so is one of which no finding can be read.
func ParseReview(reply []byte) (Review, error) {
	found, err := extract(reply, shapeOf[reviewReply]().schema)
	if err != nil {
		return Review{}, err
	}
	object, items := allFindings(found.answers)
	if items == nil {
		return Review{}, errors.New(`the reply has no list under "findings"`)
	}
	if len(items) > maxFindings {
		return Review{}, fmt.Errorf("the reply holds more than %d findings", maxFindings)
	}
	if len(items) == 0 {
		if err := rejectSuspiciousEmpty(found, object); err != nil {
			return Review{}, err
		}
	}
	review := Review{Findings: []Finding{}}
	review.Summary, _ = lookUp(object, "summary").(string)
	review.Earlier = allStatements(found.answers)
	for i, item := range items {
		finding, err := decodeFinding(item)
		if err != nil {
			review.Rejected = append(review.Rejected, fmt.Sprintf("finding %d: %v", i+1, err))
			if severity := severityOf(item); review.WorstRejected == "" || severity.Rank() < review.WorstRejected.Rank() {
				review.WorstRejected = severity
			}
			continue
		}
		review.Findings = append(review.Findings, finding)
	}
	if len(review.Findings) == 0 && len(review.Rejected) > 0 {
		return Review{}, fmt.Errorf("no finding of the reply can be read: %s", review.Rejected[0])
	}
	return review, nil
}

// rejectSuspiciousEmpty refuses an empty list of findings that the rest of the reply belies.
func rejectSuspiciousEmpty(found *contents, answer map[string]any) error {
	for _, key := range []string{"error", "refusal"} {
		if said := lookUp(answer, key); said != nil && said != "" && said != false {
			return fmt.Errorf("the reply has no findings, but has the key %q", key)
		}
	}
	switch {
	case slices.ContainsFunc(found.objects, holdsFinding):
		return errors.New(`the reply has a finding outside its empty list of "findings"`)
	case !found.standsAlone && lookUp(answer, "inspected") == nil && lookUp(answer, "earlier") == nil && lookUp(answer, "summary") == nil:
		return errors.New("the reply holds no answer, and only quotes an empty one")
	default:
		return nil
	}
}

func holdsFinding(value any) bool {
	switch typed := value.(type) {
	case []any:
		return slices.ContainsFunc(typed, holdsFinding)
	case map[string]any:
		_, titled := lookUp(typed, "title").(string)
		return titled && lookUp(typed, "severity") != nil || slices.ContainsFunc(slices.Collect(maps.Values(typed)), holdsFinding)
	default:
		return false
	}
}

// allFindings joins the lists of every answer in a reply, as when a model writes one for each
// file, and returns the last answer that has findings. The list is nil only if there is none.
func allFindings(objects []map[string]any) (last map[string]any, findings []any) {
	for _, object := range objects {
		items, ok := lookUp(object, "findings").([]any)
		if !ok || len(items) == 0 && len(findings) > 0 {
			continue
		}
		earlier := findings
		last, findings = object, append([]any{}, earlier...)
		for _, item := range items {
			if !slices.ContainsFunc(earlier, func(other any) bool { return reflect.DeepEqual(other, item) }) {
				findings = append(findings, item)
			}
		}
		if len(findings) > maxFindings {
			break
		}
	}
	return last, findings
}

// allStatements leaves out those that cannot be read, which then count as silence.
func allStatements(objects []map[string]any) (statements []Statement) {
	for _, object := range objects {
		items, _ := lookUp(object, "earlier").([]any)
		for _, item := range items[:min(len(items), maxFindings)] {
			if statement, err := decode[Statement](item, map[string]any{"explanation": "", "evidence": []any{}}); err == nil {
				statement.ID = strings.TrimSpace(statement.ID)
				statements = append(statements, statement)
			}
		}
	}
	return statements
}

// decodeFinding insists only on a title and evidence.
func decodeFinding(item any) (Finding, error) {
	finding, err := decode[Finding](item, map[string]any{
		"severity": string(severityOf(item)), "preexisting": false, "replacement": nil, "sameAs": nil,
		"category": string(state.CategoryBug), "confidence": string(state.ConfidenceMedium),
		"reasoning": "", "recommendation": "", "whyTestsDoNotAlreadyCoverThis": "", "minimumFixScope": "",
	})
	if err == nil && strings.TrimSpace(finding.Title) == "" {
		return finding, errors.New("its title is empty")
	}
	return finding, err
}

// decode validates value as a T. Defaults stand in for keys that are missing or do not fit.
func decode[T any](value any, defaults map[string]any) (T, error) {
	var decoded T
	shape := shapeOf[T]()
	value = conform(value, shape.schema)
	if object, ok := value.(map[string]any); ok {
		for key, fallback := range defaults {
			if !fits(object[key], shape.schema.Properties[key]) {
				object[key] = fallback
			}
		}
	}
	err := shape.resolved.Validate(value)
	if err == nil {
		var encoded []byte
		if encoded, err = json.Marshal(value); err == nil {
			err = json.Unmarshal(encoded, &decoded)
		}
	}
	if err != nil {
		// The validator names each level above the fault, and quotes the value whole.
		message := err.Error()
		if at := strings.LastIndex(message, "/properties/"); at >= 0 {
			message = strings.TrimPrefix(message[at:], "/properties/")
		}
		return decoded, errors.New(text.Clip(text.OneLine(strings.TrimPrefix(message, "validating root: ")), 200))
	}
	return decoded, nil
}
