// Package endpoints runs the binary against mocks of model endpoints, each written from its vendor's
// documentation or source. No test reaches a real one.
package endpoints
