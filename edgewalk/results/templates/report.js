// A report that was copied out of its result's folder has no index above it.
{
  const back = document.getElementById("back");
  const folder = decodeURIComponent(location.pathname.split("/").at(-2).replace(/%(?![0-9a-f]{2})/gi, "%25"));
  if (back && folder.normalize() !== back.dataset.name.normalize()) back.parentNode.remove();
}
