package answer

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/clawrun/clawrun/state"
)

// SchemaFor returns the JSON Schema of the struct T, within the subset that strict
// structured outputs accept: every key is required, and no other is allowed.
// A string type with a Values method becomes an enum, and a `jsonschema` tag a
// description. It panics if T has no schema, which is a mistake in the program.
func SchemaFor[T any]() json.RawMessage { return shapeOf[T]().encoded }

// shape is a type's schema in the forms that are needed.
type shape struct {
	schema   *jsonschema.Schema
	resolved *jsonschema.Resolved
	encoded  json.RawMessage
}

// shapes caches a *shape for each reflect.Type.
var shapes sync.Map

func shapeOf[T any]() *shape {
	goType := reflect.TypeFor[T]()
	cached, _ := shapes.Load(goType)
	if known, ok := cached.(*shape); ok {
		return known
	}
	built, err := newShape(goType)
	if err != nil {
		panic(fmt.Sprintf("answer: no schema for %v: %v", goType, err))
	}
	shapes.Store(goType, built)
	return built
}

func newShape(goType reflect.Type) (*shape, error) {
	special := map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[state.OptionalString](): {Types: []string{"string", "null"}},
		reflect.TypeFor[state.Line]():           {Types: []string{"integer", "null"}},
		// Unverified is our word for a pass that gave no answer.
		reflect.TypeFor[state.VerificationOutcome](): {
			Type: "string", Enum: []any{string(state.Confirmed), string(state.Refuted)},
		},
	}
	addEnums(goType, special, map[reflect.Type]bool{})
	schema, err := jsonschema.ForType(goType, &jsonschema.ForOptions{TypeSchemas: special})
	if err != nil {
		return nil, fmt.Errorf("infer: %w", err)
	}
	makeStrict(schema)
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return nil, fmt.Errorf("resolve: %w", err)
	}
	encoded, err := json.Marshal(schema)
	if err != nil {
		return nil, fmt.Errorf("encode: %w", err)
	}
	return &shape{schema: schema, resolved: resolved, encoded: encoded}, nil
}

// addEnums gives a schema to each string type within goType that lists its values.
func addEnums(goType reflect.Type, special map[reflect.Type]*jsonschema.Schema, seen map[reflect.Type]bool) {
	if seen[goType] || special[goType] != nil {
		return
	}
	seen[goType] = true
	switch goType.Kind() {
	case reflect.Slice, reflect.Pointer:
		addEnums(goType.Elem(), special, seen)
	case reflect.Struct:
		for field := range goType.Fields() {
			addEnums(field.Type, special, seen)
		}
	case reflect.String:
		if values := reflect.Zero(goType).MethodByName("Values"); values.IsValid() {
			enum := &jsonschema.Schema{Type: "string"}
			for _, value := range values.Call(nil)[0].Seq2() {
				enum.Enum = append(enum.Enum, value.String())
			}
			special[goType] = enum
		}
	default:
	}
}

func makeStrict(schema *jsonschema.Schema) {
	if schema.Items != nil {
		schema.Type, schema.Types = "array", nil
		makeStrict(schema.Items)
	}
	if schema.Properties != nil {
		schema.Required = slices.Clone(schema.PropertyOrder)
	}
	for _, property := range schema.Properties {
		makeStrict(property)
	}
}
