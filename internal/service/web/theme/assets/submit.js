// Sends the page's form without waiting for its button.
history.replaceState(null, "", location.pathname); // The link that led here works only once.
document.forms[0].submit();
