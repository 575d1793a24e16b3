// Package agents drives the real agent CLIs through internal/provider, against a
// scripted model, in a network namespace that has only loopback.
//
// The tests are behind the build tag "agents". Run them with .ci/agents, which
// installs the pinned programs first.
package agents
