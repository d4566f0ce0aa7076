#!/usr/bin/env bash
# Rebuilds static/vendor with npm. Only a change of these versions, or of the exports below, calls for it.
set -euo pipefail
vendor="$(cd "$(dirname "$0")" && pwd)/static/vendor"
work="$(mktemp -d)"
trap 'rm -r "$work"' EXIT
cd "$work"

npm install --prefix . --ignore-scripts --no-package-lock --no-audit --no-fund \
    ol@10.11.0 geotiff@3.0.5 swagger-ui-dist@5.36.0 esbuild@0.28.2

cat > maps.js <<'JS'
export { default as Feature } from "ol/Feature.js";
export { default as OpenLayersMap } from "ol/Map.js";
export { default as View } from "ol/View.js";
export { boundingExtent, buffer } from "ol/extent.js";
export { default as LineString } from "ol/geom/LineString.js";
export { default as Point } from "ol/geom/Point.js";
export { defaults as interactions } from "ol/interaction/defaults.js";
export { default as ImageLayer } from "ol/layer/Image.js";
export { default as VectorLayer } from "ol/layer/Vector.js";
export { default as Projection } from "ol/proj/Projection.js";
export { default as ImageSource } from "ol/source/Image.js";
export { default as VectorSource } from "ol/source/Vector.js";
export { Circle, Fill, Stroke, Style } from "ol/style.js";
export { fromUrl as openTiff } from "geotiff";
JS
# Results are compressed with Deflate, so the large decoders stay out.
node_modules/.bin/esbuild maps.js --bundle --minify --format=esm --legal-comments=none \
    --external:./{jpeg,lerc,zstd,webimage}.js --metafile=parts.json --outfile="$vendor/maps.js"

node -p 'Object.entries(Object.values(require("./parts.json").outputs)[0].inputs)
    .filter(([, part]) => part.bytesInOutput)
    .map(([path]) => path.match(/.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? "").join("\n")' |
    sort -u | grep . | while read -r package; do
    node -p "const about = require('./$package/package.json');
        '==== ' + about.name + ' ' + about.version + ' (' + about.license + ')\n'"
    find "$package" -maxdepth 1 -iname 'licen[cs]e*' -exec cat {} +
    echo
done > "$vendor/maps.LICENSE.txt"
cat node_modules/pako/lib/zlib/README >> "$vendor/maps.LICENSE.txt"

cd node_modules/swagger-ui-dist
for file in swagger-ui-bundle.js swagger-ui.css; do
    sed -E 's|/[*/]# sourceMappingURL=swagger-ui[^ ]*$||' "$file" > "$vendor/$file"
done
cat NOTICE LICENSE swagger-ui-bundle.js.LICENSE.txt > "$vendor/swagger-ui-bundle.js.LICENSE.txt"
