//! `result.xmf`, which tells ParaView and VisIt how to read the state files.

use crate::case::Case;

/// Describes `states`, each a file name with its time. With times they are a series.
///
/// The mesh is a `2DRectMesh`: readers put a `2DCoRectMesh` in the wrong plane, and disagree on its axes.
pub fn xdmf(case: &Case, states: &[(String, Option<f64>)]) -> String {
    let (nx, ny) = (case.grid.x.nodes, case.grid.y.nodes);
    let title = if case.title.is_empty() { &case.name } else { &case.title };
    let title = quick_xml::escape::escape(
        title.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " "),
    );
    let grid = |(file, time): &(String, Option<f64>)| {
        let item = |dimensions: String, name: &str| {
            format!(
                r#"<DataItem Dimensions="{dimensions}" NumberType="Float" Precision="8" Format="HDF">{file}:/{name}</DataItem>"#
            )
        };
        let (x, y, temperature) =
            (item(nx.to_string(), "x"), item(ny.to_string(), "y"), item(format!("{ny} {nx}"), "temperature"));
        let time = time.map(|time| format!("\n      <Time Value=\"{time:?}\"/>")).unwrap_or_default();
        format!(
            r#"    <Grid Name="{title}" GridType="Uniform">{time}
      <Topology TopologyType="2DRectMesh" Dimensions="{ny} {nx}"/>
      <Geometry GeometryType="VXVY">
        {x}
        {y}
      </Geometry>
      <Attribute Name="temperature" AttributeType="Scalar" Center="Node">
        {temperature}
      </Attribute>
    </Grid>
"#
        )
    };
    let mut grids: String = states.iter().map(grid).collect();
    if states.iter().any(|(_, time)| time.is_some()) {
        grids = format!(
            "   <Grid Name=\"frames\" GridType=\"Collection\" CollectionType=\"Temporal\">\n{grids}   </Grid>\n"
        );
    }
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<Xdmf Version=\"2.0\">\n  <Domain>\n{grids}  </Domain>\n</Xdmf>\n"
    )
}
