use std::f32::consts::PI;

use super::*;

#[test]
fn odometry_follows_half_a_circle() {
    let wheels = [0.9, 1.1].map(|radius| radius * PI / 100.0);
    let end = (0..100).fold(Pose::default(), |pose, _| pose.rolled(wheels, 0.2));
    assert!(end.x.hypot(end.y - 2.0).hypot(end.heading - PI) < 1e-3, "{end:?}");
}

#[test]
fn the_map_remembers_a_wall_behind_and_forgets_one_that_moved() {
    let (mut map, pose) = (Map::default(), Pose { x: -0.05, y: -0.05, heading: PI });
    map.observe(pose, 0.2, 1.0);
    let cells = [-0.55, -1.05, -1.55].map(|x| map.cell([x, -0.05]));
    assert_eq!(cells, [Cell::Free, Cell::Occupied, Cell::Unknown]);
    assert_eq!(map.surroundings(pose.turned(PI))[4], closeness(1.0));
    (0..10).for_each(|_| map.observe(pose, 0.2, 4.0));
    assert_eq!(map.surroundings(pose), [0.0; _]);
}
