// Package install tests the ways in which people get clawrun: a release archive, a git URL,
// and an import from another module. Everything is built for this machine only, without cgo
// and without -trimpath, so that the dependencies come from the build cache.
package install
