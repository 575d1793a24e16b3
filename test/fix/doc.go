// Package fix tests fix, revalidate, undo, patches and open-pr through the binary.
package fix
