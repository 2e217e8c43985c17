"""A few objects of every kind. None is square or on the diagonal, so that swapped axes show."""

import json

import shapely

import napari_lymphcad as lc

HOLED = shapely.Polygon(
    [(900, 100), (1700.25, 120), (1650, 600.5), (920, 500)], [[(1000, 200), (1200, 200), (1200, 300)]]
)
TWO_PARTS = shapely.MultiPolygon([shapely.box(100, 900, 500, 1100), shapely.box(600, 1300, 1000, 1400)])
CELL = shapely.Polygon([(300.25, 170), (342, 175.5), (338, 214), (301, 209)])
FEATURES = [
    (HOLED, "Follicle", [0, 229, 160], "first", {"Score": 1.5}),
    (TWO_PARTS, "=1+1", [200, 10, 30], 'é <&> "x"', {}),
    (CELL, "Centroblast", [255, 212, 0], "", {"Score": 0.00012345, "Mass": -31234.5}),
    (shapely.Point(1280.5, 64.25), "Tumor", [1, 2, 3], "", {}),
    (shapely.LineString([(50, 700), (400.5, 720)]), "Margin", [9, 9, 9], "ruler", {}),
]


def write_geojson(path, features=FEATURES):
    def feature(geometry, name, color, title, measurements):
        properties = {"classification": {"name": name, "color": color}, "name": title, "measurements": measurements}
        return {"type": "Feature", "geometry": shapely.geometry.mapping(geometry), "properties": properties}

    path.write_text(json.dumps({"type": "FeatureCollection", "features": [feature(*one) for one in features]}))
    return path


def read_geojson(path):
    """As `FEATURES`, after the checks that QuPath's reader makes."""
    found = []
    for feature in json.loads(path.read_text("utf-8"), parse_constant=int)["features"]:
        geometry, properties = shapely.geometry.shape(feature["geometry"]), feature["properties"]
        assert shapely.transform(geometry, lambda xy: xy.round(2)).is_valid
        assert geometry.geom_type != "GeometryCollection"
        assert None not in properties.values()
        assert all(isinstance(value, int | float) for value in properties.get("measurements", {}).values())
        named = properties.get("classification", {})
        found.append(
            (
                geometry,
                named.get("name"),
                named.get("color"),
                properties.get("name", ""),
                properties.get("measurements", {}),
            )
        )
    return found


def converted(path, **options):
    notes = lc.convert(path, out := path.with_name("converted.geojson"), overwrite=True, **options)
    return read_geojson(out), notes
