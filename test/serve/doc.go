// Package serve tests `clawrun serve` from outside: as a process, in containers and as a fleet.
package serve
