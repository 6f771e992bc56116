use super::*;

/// The parts that a unit square of 50 × 50 cells does not carry. It has a conductor `b` and an insulator `c`.
fn demands_of(regions: &str, more: &str) -> Vec<Demand> {
    let case = Case::parse(&format!(
        "grid = {{ nodes = [51, 51], size = [1, 1]{more} }}
        material = [{{ name = 'a', conductivity = 1 }}, {{ name = 'b', conductivity = 500 }}, {{ name = 'c', conductivity = 0.01 }}]
        region = [{regions}]"
    ))
    .unwrap();
    measure(&case, &case.grid, None, &ThreadPool::new(1).unwrap()).unwrap().demands
}

#[test]
fn a_slit_is_measured_at_any_angle_and_offset_however_it_is_written() {
    let rng = &mut fastrand::Rng::with_seed(7);
    for _ in 0..40 {
        let angle = std::f64::consts::PI * rng.f64();
        let (sine, cosine) = angle.sin_cos();
        let thickness = 0.018 * 1e-3_f64.powf(rng.f64());
        let offset = 0.1 * rng.f64();
        let corner = |along: f64, across: f64| {
            [0.5 + along * cosine - across * sine, 0.5 + along * sine + across * cosine]
        };
        let far = offset + thickness;
        let polygon = [corner(-2.0, offset), corner(2.0, offset), corner(2.0, far), corner(-2.0, far)];
        let across = format!("((y - 0.5) * {cosine} - (x - 0.5) * {sine})");
        for shape in
            [format!("polygon = {polygon:?}"), format!("where = '{across} > {offset} && {across} < {far}'")]
        {
            let found = demands_of(&format!("{{ void = true, {shape} }}"), "");
            assert!(
                found.first().is_some_and(|worst| (worst.thickness / thickness - 1.0).abs() < 1e-3),
                "{shape}"
            );
        }
    }
}

#[test]
fn a_neck_is_found_where_it_is_narrowest_and_a_cusp_is_none() {
    let holes = |gap: f64| {
        let hole = |side: f64| {
            let distance = side * (0.2 + 0.5 * gap);
            format!(
                "{{ void = true, circle = {{ centre = [{}, {}], radius = 0.2 }} }}",
                0.5 + 0.6 * distance,
                0.5 + 0.8 * distance
            )
        };
        demands_of(&format!("{}, {}", hole(-1.0), hole(1.0)), "")
    };
    let [neck] = &holes(0.002)[..] else { panic!("there is one neck") };
    assert!(
        (neck.thickness / 0.002 - 1.0).abs() < 0.2
            && neck.at.iter().all(|position| (position - 0.5).abs() < 0.01)
    );
    for gap in [0.0, 1e-6, -0.01, 0.021] {
        assert!(holes(gap).is_empty(), "{gap}");
    }
}

#[test]
fn a_layer_is_lone_only_without_ends_neighbours_or_sources() {
    let ring = |radius: f64| format!("where = 'abs(sqrt((x - 0.5)^2 + (y - 0.5)^2) - {radius}) < 0.001'");
    for material in ["material = 'b'", "material = 'c'"] {
        let is_carried = |regions: String| demands_of(&regions, "").is_empty();
        assert!(is_carried(format!("{{ {material}, {} }}", ring(0.3))));
        assert!(is_carried(format!("{{ {material}, {} }}, {{ {material}, {} }}", ring(0.3), ring(0.4))));
        assert!(!is_carried(format!("{{ {material}, {} }}, {{ {material}, {} }}", ring(0.3), ring(0.31))));
        assert!(!is_carried(format!("{{ {material}, y = [0.4, 1], {} }}", ring(0.3))));
        assert!(!is_carried(format!("{{ {material}, source = 1, {} }}", ring(0.3))));
    }
}

#[test]
fn a_gap_across_a_periodic_seam_is_found() {
    let solid = "{ void = true, where = 'x < 0.002 + 0.001 * y || x > 0.997' }";
    assert!(demands_of(solid, "").is_empty());
    assert!(!demands_of(solid, ", periodic = ['x']").is_empty());
}

#[test]
fn one_speck_is_negligible_and_many_are_not() {
    let speck = |k: i32| {
        format!(
            "{{ material = 'b', circle = {{ centre = [{}, 0.51], radius = 0.005 }} }},",
            0.05 * f64::from(k)
        )
    };
    assert!(demands_of(&speck(9), "").is_empty());
    assert!(demands_of(&(speck(9) + &speck(10)), "").is_empty());
    assert!(demands_of(&(1..20).map(speck).collect::<String>(), "").len() >= 19);
}

#[test]
fn the_gap_between_a_conductor_and_a_corner_matters_beside_a_fixed_side_alone() {
    let gaps = |fixed: &str| {
        let case = Case::parse(&format!(
            "grid = {{ nodes = [51, 51], size = [1, 1] }}
            material = [{{ name = 'a', conductivity = 1 }}, {{ name = 'b', conductivity = 500 }}]
            region = [{{ material = 'b', where = 'y > x + 0.01' }}]
            boundary = [{{ on = '{fixed}', temperature = 0 }}]"
        ))
        .unwrap();
        measure(&case, &case.grid, None, &ThreadPool::new(1).unwrap()).unwrap().demands
    };
    let [gap] = &gaps("right")[..] else { panic!("there is one gap") };
    assert!((gap.thickness / 0.01 - 1.0).abs() < 1e-3, "{}", gap.thickness);
    assert!(gaps("top").is_empty());
}

#[test]
fn a_gap_at_a_vertex_is_measured_between_like_media_unless_they_touch() {
    let facing_tips = |first: &str, second: &str, gap: f64| {
        let left = format!("{{ {first}, polygon = [[0.513, 0.47], [-0.5, 0.1], [-0.5, 0.9]] }}");
        let right = format!("{{ {second}, polygon = [[{}, 0.47], [1.5, 0.1], [1.5, 0.9]] }}", 0.513 + gap);
        demands_of(&format!("{left}, {right}"), "")
    };
    let [conductor, insulator, void] = ["material = 'b'", "material = 'c'", "void = true"];
    for (first, second) in [(conductor, conductor), (insulator, insulator), (insulator, void)] {
        let found = facing_tips(first, second, 0.004);
        assert!(
            found.first().is_some_and(|gap| (gap.thickness / 0.004 - 1.0).abs() < 1e-6),
            "{first}, {second}"
        );
        for gap in [0.0, 1e-6, 0.07] {
            assert!(facing_tips(first, second, gap).is_empty(), "{first}, {second}, {gap}");
        }
    }
    assert!(facing_tips(conductor, insulator, 0.004).is_empty());
}

#[test]
fn the_diagonals_of_an_array_need_no_more_than_its_gaps() {
    let square = |k: i32| {
        let [x, y] = [k % 3, k / 3].map(|index| 0.213 + 0.2 * f64::from(index));
        format!("{{ material = 'b', x = [{x}, {}], y = [{y}, {}] }},", x + 0.17, y + 0.17)
    };
    assert!(demands_of(&(0..9).map(square).collect::<String>(), "").is_empty());
}

#[test]
fn curves_that_cross_leave_no_gap() {
    let rng = &mut fastrand::Rng::with_seed(3);
    for _ in 0..20 {
        let angle = std::f64::consts::PI * rng.f64();
        let (sine, cosine) = angle.sin_cos();
        let [x, y] = [0.45 + 0.1 * rng.f64(), 0.45 + 0.1 * rng.f64()];
        let along = format!("(x - {x}) * {cosine} + (y - {y}) * {sine}");
        let across = format!("(y - {y}) * {cosine} - (x - {x}) * {sine}");
        let saddle = format!("sin(3 * ({along})) * sin(3 * ({across})) > 0");
        let found = demands_of(&format!("{{ material = 'b', where = '{saddle}' }}"), "");
        assert!(found.is_empty(), "{saddle}");
    }
    assert!(demands_of("{ material = 'b', where = 'sin(4 * pi * x) * sin(4 * pi * y) > 0' }", "").is_empty());
}
