package kubernetes

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"hermes-sre/internal/human"
)

// changesBetween words the difference of two pod templates. It shows images, limits and the names of things, and no other value.
func changesBetween(before, after corev1.PodSpec) []string {
	var changes []string
	old := map[string]corev1.Container{}
	for _, container := range slices.Concat(before.InitContainers, before.Containers) {
		old[container.Name] = container
	}
	for _, container := range slices.Concat(after.InitContainers, after.Containers) {
		if earlier, ok := old[container.Name]; ok {
			changes = append(changes, containerChanges(earlier, container)...)
		} else {
			changes = append(changes, fmt.Sprintf("the new container %s (image %s)", container.Name, container.Image))
		}
		delete(old, container.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(old)) {
		changes = append(changes, "the removal of the container "+name)
	}
	had := sourcesOf(before)
	for _, source := range sourcesOf(after) {
		if !slices.Contains(had, source) {
			changes = append(changes, "a new use of the "+source)
		}
	}
	return append(changes, differingFields(before, after, "containers", "initContainers")...)
}

func containerChanges(before, after corev1.Container) (changes []string) {
	if before.Image != after.Image {
		changes = append(changes, fmt.Sprintf("the image from %s to %s", before.Image, after.Image))
	}
	if old, now := before.Resources.Limits.Memory(), after.Resources.Limits.Memory(); !old.Equal(*now) {
		limit := func(bytes int64) string {
			if bytes == 0 {
				return "none"
			}
			return human.Bytes(bytes)
		}
		changes = append(changes, fmt.Sprintf("the memory limit from %s to %s", limit(old.Value()), limit(now.Value())))
	}
	old := map[string]corev1.EnvVar{}
	for _, variable := range before.Env {
		old[variable.Name] = variable
	}
	for _, variable := range after.Env {
		if !reflect.DeepEqual(old[variable.Name], variable) {
			changes = append(changes, "the variable "+variable.Name)
		}
		delete(old, variable.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(old)) {
		changes = append(changes, "the removal of the variable "+name)
	}
	for _, field := range differingFields(before, after, "image", "env") {
		changes = append(changes, field+" of "+after.Name)
	}
	return changes
}

// sourcesOf lists the ConfigMaps and Secrets that a pod needs, by name.
func sourcesOf(pod corev1.PodSpec) []string {
	var sources []string
	for _, volume := range pod.Volumes {
		if volume.ConfigMap != nil {
			sources = append(sources, "ConfigMap "+volume.ConfigMap.Name)
		} else if volume.Secret != nil {
			sources = append(sources, "Secret "+volume.Secret.SecretName)
		}
	}
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		for _, all := range container.EnvFrom {
			if all.ConfigMapRef != nil {
				sources = append(sources, "ConfigMap "+all.ConfigMapRef.Name)
			} else if all.SecretRef != nil {
				sources = append(sources, "Secret "+all.SecretRef.Name)
			}
		}
		for _, variable := range container.Env {
			if one := variable.ValueFrom; one != nil && one.ConfigMapKeyRef != nil {
				sources = append(sources, "ConfigMap "+one.ConfigMapKeyRef.Name)
			} else if one != nil && one.SecretKeyRef != nil {
				sources = append(sources, "Secret "+one.SecretKeyRef.Name)
			}
		}
	}
	slices.Sort(sources)
	return slices.Compact(sources)
}

// differingFields names fields as a manifest does.
func differingFields[T corev1.PodSpec | corev1.Container](before, after T, except ...string) (names []string) {
	fieldsOf := func(value T) (fields map[string]json.RawMessage) {
		encoded, _ := json.Marshal(value) // it was decoded from JSON
		_ = json.Unmarshal(encoded, &fields)
		return fields
	}
	old, now := fieldsOf(before), fieldsOf(after)
	all := maps.Clone(old)
	maps.Copy(all, now)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if !bytes.Equal(old[name], now[name]) && !slices.Contains(except, name) {
			names = append(names, "the "+name)
		}
	}
	return names
}
