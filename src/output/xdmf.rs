//! `result.xmf`, which tells ParaView and VisIt how to read the state files.

use std::io::{self, BufWriter, Write};

use super::layer::Layer;
use crate::case::Case;

/// Describes `states`, each a file name with its time. With times they are a series.
///
/// The mesh is a `2DRectMesh`: readers put a `2DCoRectMesh` in the wrong plane, and disagree on its axes.
pub fn xdmf(
    out: impl Write,
    case: &Case,
    states: impl Iterator<Item = (String, Option<f64>)>,
) -> io::Result<()> {
    let nx = case.grid.x.nodes;
    let ny = case.grid.y.nodes;
    let title = if case.title.is_empty() { &case.name } else { &case.title };
    let title = quick_xml::escape::escape(
        title.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " "),
    );
    let grid = |file: &str, time: Option<f64>| {
        let item = |dimensions: String, name: &str| {
            format!(
                r#"<DataItem Dimensions="{dimensions}" NumberType="Float" Precision="8" Format="HDF">{file}:/{name}</DataItem>"#
            )
        };
        let x = item(nx.to_string(), "x");
        let y = item(ny.to_string(), "y");
        let attribute = |layer: Layer| {
            let [rows, columns] = layer.shape(&case.grid);
            let name = layer.name();
            let centre = if layer.is_on_cells() { "Cell" } else { "Node" };
            let values = item(format!("{rows} {columns}"), name);
            format!(
                r#"
      <Attribute Name="{name}" AttributeType="Scalar" Center="{centre}">
        {values}
      </Attribute>"#
            )
        };
        let attributes: String = Layer::of(case).into_iter().map(attribute).collect();
        let time = time.map(|time| format!("\n      <Time Value=\"{time:?}\"/>")).unwrap_or_default();
        format!(
            r#"    <Grid Name="{title}" GridType="Uniform">{time}
      <Topology TopologyType="2DRectMesh" Dimensions="{ny} {nx}"/>
      <Geometry GeometryType="VXVY">
        {x}
        {y}
      </Geometry>{attributes}
    </Grid>
"#
        )
    };
    let mut states = states.peekable();
    let is_series = states.peek().is_some_and(|(_, time)| time.is_some());
    let mut out = BufWriter::new(out);
    writeln!(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<Xdmf Version=\"2.0\">\n  <Domain>")?;
    if is_series {
        writeln!(out, r#"   <Grid Name="frames" GridType="Collection" CollectionType="Temporal">"#)?;
    }
    for (file, time) in states {
        out.write_all(grid(&file, time).as_bytes())?;
    }
    if is_series {
        writeln!(out, "   </Grid>")?;
    }
    writeln!(out, "  </Domain>\n</Xdmf>")?;
    out.flush()
}
