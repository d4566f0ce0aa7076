// The plane on which a scene is drawn. Nothing is reprojected, so any CRS will do, and so will none.

import { Projection, View } from "../vendor/maps.js";

export const PLANE = new Projection({ code: "plane", units: "m" });

export class Frame {
  constructor({ crs, extent: [west, south, east, north] }) {
    this.crs = crs;
    /** Degrees of longitude are narrowed to their length in the middle of the map. */
    this.stretch = crs.geographic ? Math.max(0.1, Math.cos((((south + north) / 2) * Math.PI) / 180)) : 1;
    const span = Math.max((east - west) * this.stretch, north - south) || 1;
    const margin = span / 50;
    this.extent = [
      west * this.stretch - margin,
      south - margin,
      east * this.stretch + margin,
      north + margin,
    ];
    this.view = new View({
      projection: PLANE,
      enableRotation: false,
      maxResolution: span / 50,
      minResolution: span / 4e6,
    });
  }

  toView([x, y]) {
    return [x * this.stretch, y];
  }

  fromView([x, y]) {
    return [x / this.stretch, y];
  }
}
