package cutover

import "testing"

// The operator could not make it headless again, and so could not give it a selector either.
func TestTheServiceOfThePodsStaysHeadless(t *testing.T) {
	w := newWorld(t, plain)
	const name = newName + "-pods"
	w.create("Service", "metadata: {name: %s}, spec: {clusterIP: None, selector: {old: 'true'}}", name)
	if err := w.cutover(usual, nil).takeOver(t.Context(), name); err != nil {
		t.Fatal(err)
	}
	if service := w.service(name); !isHandedTo(newName, service) || !isHeadless(service.Spec) {
		t.Errorf("got %+v", service)
	}
}
