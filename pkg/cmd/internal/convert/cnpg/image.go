package cnpg

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/build"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
)

const (
	ownImages = "ghcr.io/cloudnative-pg/postgresql"
	// firstWithExtensionImages is the oldest PostgreSQL on which CloudNativePG takes extension images.
	firstWithExtensionImages = 18
)

// image sets the version, and keeps the image: even CloudNativePG's own has extensions that the official one lacks.
func (c cluster) image() error {
	status, reference := c.Document.Root.At("status"), c.Old.At("imageCatalogRef")
	entry, extensions := c.catalogEntry(reference), c.Old.At("postgresql.extensions")
	image := cmp.Or(c.Old.At("imageName"), entry.At("image"), status.At("image"))
	if len(extensions.Items()) > 0 && !c.Import {
		c.Version = cmp.Or(c.Version, firstWithExtensionImages)
	}
	same, err := c.SetVersion("spec.imageName", reference.At("major"), status.At("pgDataImageInfo.majorVersion"), image)
	if err != nil {
		return err
	}
	reference.Take()
	standard := fmt.Sprintf("%s:%d-standard-%s", ownImages, c.Major(), build.DefaultDistribution)
	switch {
	case c.Image != "", same && image.Peek() != "":
		c.SetImage(image.Peek(), image)
	case !same && image != nil && !strings.Contains(image.Peek(), "cloudnative-pg/postgresql:"):
		image.Leave(report.Lost(report.Extensions, "it holds another version. Give --image its counterpart for PostgreSQL %d", c.Major()))
		c.SetImage("", nil)
	case reference != nil && image == nil:
		reference.Note(report.Lost(report.Extensions, "the input has no image for it. Add the %s %s with another -f, or give --image",
			cmp.Or(reference.At("kind").Peek(), "ImageCatalog"), reference.At("name").Peek()))
		c.SetImage("", nil)
	case same:
		c.SetImage(standard, nil)
		c.Document.Note("spec.imageName", report.Before("the old cluster runs its operator's default image. "+
			"Replace spec.image with the one in its status.image, or convert the output of kubectl get"))
	default:
		c.SetImage(standard, image)
		image.Note(report.Changed("it is %s", standard))
	}
	for _, given := range extensions.Items() {
		if !same {
			given.Leave(report.Lost(report.Extensions, "it is built for another version"))
			continue
		}
		name := given.At("name").Peek()
		c.extensionImage(given, cmp.Or(entry.At("extensions").Named(name), status.At("pgDataImageInfo.extensions").Named(name)))
	}
	return nil
}

// catalogEntry returns the entry for the cluster's major version, or nil.
func (c cluster) catalogEntry(reference *source.Field) *source.Field {
	kind, name := cmp.Or(reference.At("kind").Peek(), "ImageCatalog"), reference.At("name").Peek()
	catalogs := c.Find(group, kind, "metadata.name", name)
	if kind == "ClusterImageCatalog" {
		catalogs = c.All(group, kind)
	}
	major := source.Defaults(reference.At("major").Peek())
	for _, d := range catalogs {
		for _, entry := range d.Root.At("spec.images").Items() {
			if d.GetName() == name && source.Defaults(entry.At("major").Peek()) == major {
				d.UseWhole()
				reference.Note(report.Changed("the image is the catalog's present one, and no longer follows the catalog"))
				return entry
			}
		}
	}
	return nil
}

// extensionImage takes from the catalog whatever the cluster's own entry does not say.
func (c cluster) extensionImage(given, inCatalog *source.Field) {
	const longestName = 40
	at := func(path string) *source.Field { return cmp.Or(given.At(path), inCatalog.At(path)) }
	name, reference := given.At("name"), at("image.reference")
	if reference.Peek() == "" {
		given.Leave(report.Lost(report.Extensions, "neither it nor a catalog in the input names its image"))
		return
	}
	allowed := source.MapLiteral(name.Text(), func(text string) string { return strings.ReplaceAll(text, "_", "-") })
	if !source.HasVariable(allowed) {
		allowed = strings.TrimRight(allowed[:min(len(allowed), longestName)], "-")
	}
	if allowed != name.Peek() {
		name.Note(report.Changed("it is %s, so its files are in /extensions/%[1]s", allowed))
	}
	image := c.Spec.At("extensionImages").Named(allowed, given)
	image.At("image").SetText(reference)
	for _, paths := range [][2]string{
		{"extensionControlPath", "extension_control_path"}, {"dynamicLibraryPath", "dynamic_library_path"}, {"ldLibraryPath", "ld_library_path"},
	} {
		for _, directory := range at(paths[1]).Items() {
			image.At(paths[0]).Add().SetText(directory)
		}
	}
}
