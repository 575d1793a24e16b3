// Package lists has the few things that package slices lacks.
package lists

// Map returns what convert makes of each element. The result is never nil.
func Map[From, To any](all []From, convert func(From) To) []To {
	converted := make([]To, len(all))
	for i, each := range all {
		converted[i] = convert(each)
	}
	return converted
}

// Strings returns the values of a string type as plain strings.
func Strings[T ~string](all []T) []string {
	return Map(all, func(each T) string { return string(each) })
}

// Set holds what key makes of each element.
func Set[T any, Key comparable](all []T, key func(T) Key) map[Key]bool {
	set := make(map[Key]bool, len(all))
	for _, each := range all {
		set[key(each)] = true
	}
	return set
}
