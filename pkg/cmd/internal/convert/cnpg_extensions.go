package convert

import (
	"slices"
	"strings"
)

// firstWithExtensionImages is the oldest PostgreSQL on which CloudNativePG takes extension images.
const firstWithExtensionImages = 18

func (c *conversion) cnpgExtensionImages(extensions *field) {
	const longestName = 40
	for _, given := range extensions.items() {
		name, reference := given.at("name"), given.at("image.reference")
		if reference.peek() == "" {
			given.leave("it names no image, and catalogs are not read. Add its image to spec.extensionImages")
			continue
		}
		image := c.spec.at("extensionImages").add()
		image.from = given
		allowed := strings.ReplaceAll(name.text(), "_", "-")
		allowed = strings.TrimRight(allowed[:min(len(allowed), longestName)], "-")
		if allowed != name.peek() {
			name.change("it is %s, so its files are in /extensions/%[1]s", allowed)
		}
		image.at("name").set(allowed, name)
		image.at("image").setText(reference)
		image.at("extensionControlPath").copy(given.at("extension_control_path"))
		image.at("dynamicLibraryPath").copy(given.at("dynamic_library_path"))
		image.at("ldLibraryPath").copy(given.at("ld_library_path"))
		given.at("env").leave("set the variables in spec.pod.env. Howdah sets PROJ_DATA and GDAL_DATA itself")
		if c.spec.at("image").absent() && !strings.Contains(reference.peek(), defaultDistribution) {
			c.document.note(reference.path, ToDo, "check that it is built for Debian 13 (trixie), as the official image is")
		}
	}
}

// inExtensionImages reports whether a library or an extension that is not in contrib can be taken to come from an
// extension image. Nothing here can see into one. But CloudNativePG's own image adds only three, so any other does.
func (c *conversion) inExtensionImages(module string) bool {
	images := c.spec.at("extensionImages").present()
	if !slices.Contains([]string{"pgaudit", "vector", "pg_failover_slots"}, module) {
		return len(images) > 0
	}
	return slices.ContainsFunc(images, func(image *node) bool {
		return strings.Contains(nameOf(image), strings.ReplaceAll(module, "_", "-"))
	})
}
