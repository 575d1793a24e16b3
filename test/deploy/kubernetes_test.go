package deploy

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/moby/moby/api/types/container"
	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/engine"
	"github.com/clawrun/clawrun/test/harness/postgres"
	"github.com/clawrun/clawrun/test/serve/servetest"
)

// manifests is an overlay as kubectl builds it, by kind.
type manifests map[string]*kyaml.RNode

func buildOverlay(t *testing.T, name string) manifests {
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), recipePath(t, "kubernetes/"+name))
	harness.Must(t, err)
	objects := manifests{}
	for _, object := range built.ToRNodeSlice() {
		objects[object.GetKind()] = object
		schema := openapi.SchemaForResourceType(kyaml.TypeMeta{APIVersion: object.GetApiVersion(), Kind: object.GetKind()})
		wantKnownFields(t, object.GetKind(), object.YNode(), schema)
	}
	return objects
}

// wantKnownFields checks names against the Kubernetes schema that kustomize carries.
func wantKnownFields(t *testing.T, path string, node *kyaml.Node, schema *openapi.ResourceSchema) {
	switch {
	case schema == nil:
		t.Errorf("Kubernetes does not know %s", path)
	case node.Kind == kyaml.SequenceNode:
		for _, element := range node.Content {
			wantKnownFields(t, path+"[]", element, schema.Elements())
		}
	case node.Kind == kyaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			wantKnownFields(t, path+"."+pair[0].Value, pair[1], schema.Field(pair[0].Value))
		}
	}
}

// at decodes the value at a path whose first part is a kind.
func at[T any](t *testing.T, objects manifests, path string) (value T) {
	t.Helper()
	parts := strings.Split(path, ".")
	node, err := objects[parts[0]].Pipe(kyaml.Lookup(parts[1:]...))
	if err != nil || node == nil {
		t.Fatalf("there is no %s: %v", path, err)
	}
	harness.Must(t, yaml.Unmarshal([]byte(node.MustString()), &value))
	return value
}

const (
	podPath       = "Deployment.spec.template.spec."
	containerPath = podPath + "containers.[name=clawrun]."
)

func TestTheKubernetesOverlaysFitTogetherAndTheirPodsServe(t *testing.T) {
	for _, overlay := range []string{"single", "fleet"} {
		t.Run(overlay, func(t *testing.T) {
			objects := buildOverlay(t, overlay)
			text := func(path string) string { return at[string](t, objects, path) }
			want := map[string]string{
				podPath + "securityContext.runAsNonRoot":                   "true",
				containerPath + "securityContext.readOnlyRootFilesystem":   "true",
				containerPath + "securityContext.allowPrivilegeEscalation": "false",
				containerPath + "securityContext.capabilities.drop.0":      "ALL",
				containerPath + "envFrom.0.configMapRef.name":              text("ConfigMap.metadata.name"),
				containerPath + "volumeMounts.[name=state].mountPath":      engine.StateDir,
				containerPath + "volumeMounts.[name=tmp].mountPath":        "/tmp",
				containerPath + "env.[name=CLAWPATCH_LISTEN].value":        "0.0.0.0:" + text(containerPath+"ports.[name=http].containerPort"),
				"Service.spec.ports.0.targetPort":                          "http",
			}
			selectors := []string{"Deployment.spec.selector.matchLabels", "Service.spec.selector"}
			if overlay == "single" {
				want[podPath+"volumes.[name=state].persistentVolumeClaim.claimName"] = text("PersistentVolumeClaim.metadata.name")
			} else {
				selectors = append(selectors, "PodDisruptionBudget.spec.selector.matchLabels")
			}
			for path, value := range want {
				if got := text(path); got != value {
					t.Errorf("%s is %q, want %q", path, got, value)
				}
			}
			for _, path := range selectors {
				if !maps.Equal(at[map[string]string](t, objects, path), at[map[string]string](t, objects, "Deployment.spec.template.metadata.labels")) {
					t.Errorf("%s does not select the pods", path)
				}
			}
			for _, mount := range at[[]struct{ Name string }](t, objects, containerPath+"volumeMounts") {
				text(podPath + "volumes.[name=" + mount.Name + "].name")
			}
			// An idle server exits at once on SIGTERM, so only this pause keeps it up until its endpoint is removed.
			pause := at[[]string](t, objects, containerPath+"lifecycle.preStop.exec.command")
			seconds, err := strconv.Atoi(pause[len(pause)-1])
			if pause[0] != "sleep" || err != nil || seconds < 10 {
				t.Errorf("the preStop hook is %q, want a pause of at least 10 s", pause)
			}
			if grace := at[int](t, objects, podPath+"terminationGracePeriodSeconds"); grace <= seconds+longestDrainSeconds {
				t.Errorf("a grace of %d s cuts a drain short", grace)
			}
			runPod(t, objects)
		})
	}
}

// runPod runs the pod's container in Docker, with its user, arguments, variables and secret.
func runPod(t *testing.T, objects manifests) {
	engine.Require(t)
	text := func(path string) string { return at[string](t, objects, path) }
	repo, secrets := harness.NewRepo(t, harness.Packages(1)), harness.NewRepo(t, harness.Files{"api-token": madeUpToken})
	spec := engine.Spec{Repo: repo, User: text(podPath+"securityContext.runAsUser") + ":" + text(podPath+"securityContext.runAsGroup")}
	settings := at[map[string]string](t, objects, "ConfigMap.data")
	for name, value := range settings {
		spec.Env = append(spec.Env, name+"="+value)
	}
	var database string
	if path, inFleet := settings["CLAWPATCH_DATABASE_URL_FILE"]; inFleet {
		database = postgres.NewDatabase(t)
		secrets.Write(harness.Files{filepath.Base(path): database})
	}
	engine.ShareRepo(t, secrets)
	spec.Modify = func(host *container.HostConfig) {
		host.Binds = append(host.Binds, fmt.Sprintf("%s:%s:ro", secrets.Dir, text(containerPath+"volumeMounts.[name=secrets].mountPath")))
	}
	pod := spec.WithEnv(servetest.AnyPort, "CLAWPATCH_PROVIDER=builtin", "CLAWPATCH_ALLOWED_REPOS="+engine.RepoDir).Start(t, at[[]string](t, objects, containerPath+"args")...)
	client := servetest.Connect(t, pod)
	for _, probe := range []string{"startupProbe", "livenessProbe", "readinessProbe"} {
		if port := text(containerPath + probe + ".httpGet.port"); port != "http" {
			t.Errorf("the %s asks port %s", probe, port)
		}
		client.Do("GET", text(containerPath+probe+".httpGet.path"), "", "Host: pod.test").Want(200)
	}
	client.Token = madeUpToken
	client.Await(client.Submit(engine.RepoDir, "main", ""), queue.Completed)
	if database != "" && postgres.Value[int](t, database, "SELECT count(*) FROM clawrun.server_runs") != 1 {
		t.Error("the run is not in the database")
	}
	pod.Stop().WantExit(0).WantAbsent("unknown variable", `"level":"ERROR"`)
}
