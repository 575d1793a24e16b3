// Package forges runs one suite of behaviour against every forge, with the real binary and a scripted model.
// Gitea is the real program, which must be on PATH. GitHub and GitLab are scripted APIs on loopback.
package forges
