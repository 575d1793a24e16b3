package state

type key struct{ id string }

var projectKey = key{id: "project"}
