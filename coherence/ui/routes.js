// The address of one of the server's routes, such as "/api/jobs". Every screen lies at the app's
// root, so a relative address stays under a proxy's prefix.
const routeUrl = (path) => `.${path}`;
