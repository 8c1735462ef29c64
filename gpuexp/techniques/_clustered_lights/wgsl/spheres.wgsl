// A thread for each light: a sphere around all that it lights, and the depths that slices span.
struct Header { grid: StoredGrid, span: array<atomic<u32>, 2> }

@group(0) @binding(0) var<uniform> settings: Grid;
@group(0) @binding(1) var<storage, read_write> lists: Header;
// From the eye. A radius of 0 is for a light that nothing sees, and -1 for one with no range.
@group(0) @binding(2) var<storage, read_write> spheres: array<vec4f>;

fn sphere_around(light: Light, eye: vec3f) -> vec4f {
    var centre = relative_light_position(light) - eye;
    var radius = light.reach;
    let cosine = light.cone.x;
    if light.kind == LIGHT_KIND_SPOT && cosine > 0.0 {
        // Through the cone's rim, and for a narrow one through its tip too.
        let ahead = select(cosine, 0.5 / cosine, cosine > 0.7071);
        centre += light.direction * light.reach * ahead;
        radius *= select(sqrt(1.0 - cosine * cosine), ahead, cosine > 0.7071);
    }
    // Far more than the rounding of a position, here or where it is lit.
    return vec4f(centre, radius * 1.001 + 1e-5 * length(centre) + 1e-6 * length(eye));
}

fn widen(end: u32, value: f32) {
    // Most lights are inside the span by now, and a load does not queue as a change does.
    if ordered_bits(value) > atomicLoad(&lists.span[end]) {
        atomicMax(&lists.span[end], ordered_bits(value));
    }
}

@compute @workgroup_size(64)
fn bound(@builtin(global_invocation_id) thread: vec3u) {
    if thread.x == 0u {
        lists.grid = stored(settings);
    }
    if thread.x >= arrayLength(&spheres) {
        return;
    }
    let light = lights[thread.x];
    spheres[thread.x] = vec4f(0.0);
    if all(light.color == vec3f(0.0)) {
        return;
    }
    if light.kind == LIGHT_KIND_DIRECTIONAL || light.reach <= 0.0 {
        spheres[thread.x].w = -1.0;
        return;
    }
    let face = face_of(settings, face_toward(settings, relative_light_position(light)));
    let sphere = sphere_around(light, face.eye);
    let depth = dot(sphere.xyz, face.forward);
    let is_in_view = (face.orthographic || depth >= -sphere.w)
        && reaches_between(sphere, face.u, face.w, 0.0, 1.0)
        && reaches_between(sphere, face.v, face.w, 0.0, 1.0);
    if is_in_view || FACES > 1u {
        spheres[thread.x] = sphere;
        // Near the eye, slices much thinner than a light would be wasted.
        let sliced = slicing_depth(face, select(max(depth, sphere.w), depth, face.orthographic));
        widen(0u, -sliced);
        widen(1u, sliced);
    }
}
