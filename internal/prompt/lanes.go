package prompt

// Guidance returns what a built-in lane looks for, or false if there is no such lane.
func Guidance(lane string) (string, bool) {
	switch lane {
	case "general":
		return "Look for wrong behaviour, security holes, data loss, races, leaks, broken contracts and broken builds.", true
	case "correctness":
		return "Look only for wrong behaviour: logic and boundary errors, unhandled failures, races, leaks, " +
			"lost data and misused APIs. Name the input or order of events that goes wrong.", true
	case "security":
		return "Look only for security flaws: injection, missing access checks, path traversal, request forgery, " +
			"unsafe deserialization, weak cryptography and exposed secrets. Say what an attacker controls and gains.", true
	case "tests":
		return "Look only at testing: risky behaviour that no test checks, tests that cannot fail, and tests that " +
			"depend on timing or order. Tests may exist that are not shown. Use the category test-gap.", true
	case "deslopify":
		return "Look only for needless complexity: dead code, duplication, wrappers and options that add nothing, " +
			"and checks for what cannot happen. Propose only removals that keep behaviour, and report no bugs. " +
			"Use the category maintainability, or performance for wasted work.", true
	default:
		return "", false
	}
}
