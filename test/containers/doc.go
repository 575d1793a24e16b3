// Package containers tests the image, and what happens to a review when its container is
// killed, paused, restarted or replaced. The tests need a local Docker engine.
package containers
