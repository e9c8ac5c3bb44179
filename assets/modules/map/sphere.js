// Circles on the globe.

/**
 * The places that are `km` from `centre`. One that holds a pole is closed along the edge of the map.
 * @param {L.LatLng} centre
 * @param {number} km
 */
export function greatCircle(centre, km) {
  const { sin, cos, asin, atan2, PI } = Math;
  const [lat, angle, degrees] = [(centre.lat * PI) / 180, km / 6371.0088, 180 / PI];
  const south = centre.lat < 0 ? PI : 0; // bearings start towards the nearer pole
  const ring = Array.from({ length: 181 }, (_, k) => {
    const bearing = south + (2 * PI * (k + 0.001 * (1 - k / 90))) / 180;
    const there = asin(sin(lat) * cos(angle) + cos(lat) * sin(angle) * cos(bearing));
    const east = atan2(sin(bearing) * sin(angle) * cos(lat), cos(angle) - sin(lat) * sin(there));
    return L.latLng(there * degrees, centre.lng + east * degrees);
  });
  const pole = south ? -90 : 90;
  return angle > PI / 2 - Math.abs(lat) ? [L.latLng(pole, ring[0].lng), ...ring, L.latLng(pole, ring[180].lng)] : ring;
}
